"""The review page: where a person sees and steers what their agents believe."""

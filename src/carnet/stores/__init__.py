"""Where one scope's memories live. Every store keeps the promises in `protocol`."""

"""The use cases behind `Carnet`. Every rule lives here; nothing here prints, prompts or exits."""

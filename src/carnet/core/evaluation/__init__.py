"""`carnet eval`: search, recall and the guard, measured on labelled cases."""

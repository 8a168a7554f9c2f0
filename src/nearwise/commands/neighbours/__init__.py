"""`neighbours`: each row's nearest rows."""

"""Reading an input by the recipe that the training file settled."""

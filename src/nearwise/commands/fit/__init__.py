"""`fit` and `load`: learn a model, save it, and open it again."""

"""What a model keeps in order to say how far its answers can be trusted."""

"""Training the graph network on simulated tables."""

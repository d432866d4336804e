"""The sampler for block models, whose work and memory follow the edges and not the pairs."""

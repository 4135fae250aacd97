"""A network to training data and held-out links. Hold-outs nest, and none leads back out."""

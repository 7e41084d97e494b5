"""What training the two small networks shares: layers, the loop, the optimiser, 8 bits."""

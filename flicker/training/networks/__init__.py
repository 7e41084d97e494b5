"""What the networks' recipes share: layers, the training loop, optimisers and quantisation."""

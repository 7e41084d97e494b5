"""Training `large`: a pretrained vision transformer, with MODEC on its channels."""

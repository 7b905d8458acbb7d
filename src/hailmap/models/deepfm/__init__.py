"""STC_DeepFM and its variants: the network, its losses and its training."""

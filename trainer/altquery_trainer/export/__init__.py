"""From trained models to TorchScript."""

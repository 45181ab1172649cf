"""Loading, describing, serving and refitting one model. This code runs in the model's own process."""

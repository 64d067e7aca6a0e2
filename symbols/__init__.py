"""The registry of cuDNN's names, and the generator that turns it into code."""

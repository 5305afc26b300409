"""The names and units of weights. They import no controller, which `analyze` does not need."""

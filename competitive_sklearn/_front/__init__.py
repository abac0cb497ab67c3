"""Front doors: they check arguments, call the engine and shape its results."""

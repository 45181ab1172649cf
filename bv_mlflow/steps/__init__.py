"""The commands, one function each: the only place that joins the other packages."""

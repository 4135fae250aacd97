"""Loading of a `Network` from files, downloads, data frames or the synthetic generator."""

"""What each stage returns: a typed record that knows its files. These modules import no framework."""

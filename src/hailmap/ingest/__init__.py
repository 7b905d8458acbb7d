"""From files to fixes, and from fixes to trips and searches."""

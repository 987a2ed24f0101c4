"""Tables laid out for people and programs. `formats.render` is the way in."""

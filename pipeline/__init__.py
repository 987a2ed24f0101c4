"""The stages that fill a study: importing, generation, detectors, labelling and experiments."""

"""The Label Studio server of a study: the one that we manage, or the user's own."""

daemon_sources = []

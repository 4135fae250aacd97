# Keeps a config's data and protocol, and drops its methods.
methods: null
compare_to: null

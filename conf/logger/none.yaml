# Results stay in the output directory, and nothing is sent anywhere.

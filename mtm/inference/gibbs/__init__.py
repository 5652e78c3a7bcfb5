"""The Gibbs sampler behind FastMTM and SAGETopicModel."""

# Needs the extra `bertopic`, and downloads its sentence encoder once.
_target_: mtm.baselines.bertopic.BERTopic
n_topics: ${n_topics}
device: ${device}
random_state: ${seed}

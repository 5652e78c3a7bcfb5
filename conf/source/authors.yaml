# The authors' own ads, beside the public corpora of `open`. Each is downloaded once.
defaults: [open, _self_]

name: authors
right: {_target_: mtm.data_prep.authors.load_channel_ads, lean: right}
left: {_target_: mtm.data_prep.authors.load_channel_ads, lean: left}
republican: {_target_: mtm.data_prep.authors.load_party_ads, party: Republican}
democrat: {_target_: mtm.data_prep.authors.load_party_ads, party: Democratic}
ads: {_target_: mtm.data_prep.authors.load_channel_ads}

is_papers_data: true
credits:
  - Political ads, and the list of names and places to leave out, from Sobhani, Feder and Blei.
  - Any news articles, from Baly, Da San Martino, Glass and Nakov (EMNLP 2020).
  - Any House floor speeches, from the Congressional Record as extracted by GitHub user JoeMitchellNelson.
  - Any senators' tweets, collected by Alejandro Ferrero.

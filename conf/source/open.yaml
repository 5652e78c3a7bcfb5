# The public corpora closest to the paper's. Each is downloaded once.
name: open
articles: {_target_: mtm.data_prep.articles.load}
right: {_target_: mtm.data_prep.articles.load, lean: right}
left: {_target_: mtm.data_prep.articles.load, lean: left}
speeches: {_target_: mtm.data_prep.speeches.load}
immigration_tweets: {_target_: mtm.data_prep.senator_tweets.on_immigration}
republican: {_target_: mtm.data_prep.senator_tweets.english, party: R}
democrat: {_target_: mtm.data_prep.senator_tweets.english, party: D}
ads: {_target_: mtm.data_prep.ads.load}
names_and_places: {_target_: mtm.data_prep.stop_words.load}

credits:
  - News articles, from Baly, Da San Martino, Glass and Nakov (EMNLP 2020), with AllSides' ratings of lean.
  - House floor speeches, from the Congressional Record as extracted by GitHub user JoeMitchellNelson.
  - Senators' tweets, collected by Alejandro Ferrero.
  - Transcripts of campaign ads, from Tarr, Hwang and Imai.
  - The list of names and places to leave out, from Sobhani, Feder and Blei.

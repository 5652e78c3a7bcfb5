"""Run an experiment: python run.py experiment=ood_tweets"""

from mtm.cli import main

if __name__ == "__main__":
    main()

"""Stage 1: a log-linear model of the signals, which scores every target.

model.py       applies the weighted signals to a block of queries
scores.py      normalises one signal, and adds its log features to the scores
training.py    fits the model, with the next three files in turn
sampling.py    samples positives and negatives, with importance weights
loss.py        the sampled softmax loss, minimised by Newton's method
selection.py   forward selection among the optional signals
"""

"""The context-rot probe: does a model still follow what it was told many turns ago?"""

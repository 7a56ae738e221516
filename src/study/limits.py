"""Sizes past which a study is refused. Both lie well above real use."""

MAX_PANEL_GENES = 3000
MAX_PREDICTORS = 30

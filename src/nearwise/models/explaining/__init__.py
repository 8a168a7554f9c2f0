"""Why a model gave an answer: the columns that weighed most, and the nearest training rows."""

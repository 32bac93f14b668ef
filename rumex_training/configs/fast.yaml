# The defaults in rumex_training/recipe.py are this recipe.
network: fast

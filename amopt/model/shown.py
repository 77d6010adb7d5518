"""How results show themselves in a notebook."""


class Shown:
    def _repr_html_(self) -> str:
        from amopt.views.notebook import as_html

        return as_html(self)

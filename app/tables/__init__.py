"""From a file or JSON to typed columns: `formats` reads the cells, `layout` finds the data, `cells` types them."""

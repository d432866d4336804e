from .charts import bars as bars
from .charts import histogram as histogram
from .charts import overview as overview
from .charts import trace as trace
from .drawing import network as network
from .figures import save as save
from .globe import sphere as sphere
from .globe import sphere_page as sphere_page

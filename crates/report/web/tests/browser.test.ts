// One browser for all, as starting it is the slow part.

import "./explorer";
import "./report";
import "./server";

package pool

import "github.com/tidepool/tidepool/controller"

// Target returns p as its controller sees it.
func Target(p *Pool) controller.Target { return (*driver)(p) }

var CgroupLimits = cgroupLimits

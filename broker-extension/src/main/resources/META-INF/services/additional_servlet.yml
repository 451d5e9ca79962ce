name: pulsarscope
description: Unloads one subscription
additionalServletClass: pulsarscope.extension.Extension

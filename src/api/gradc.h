#ifndef GRADC_H
#define GRADC_H

#define GRADC_VERSION "1.0.0"

#endif

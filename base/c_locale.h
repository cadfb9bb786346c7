/* Reading numbers as C spells them, whatever the host's locale. */
#ifndef DIMC_BASE_C_LOCALE_H
#define DIMC_BASE_C_LOCALE_H

#include <locale.h>

/* Switches this thread to the C locale, and returns the one to go back to. Nothing may fail in between. */
locale_t enter_c_locale(void);
void leave_c_locale(locale_t previous);

#endif

#include "base/c_locale.h"

locale_t enter_c_locale(void)
{
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

void leave_c_locale(locale_t previous)
{
    locale_t c_locale = uselocale(previous);
    if (c_locale != previous)
        freelocale(c_locale);
}

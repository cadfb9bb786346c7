# Installing, and the source and Debian packages.
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
FILL_IN = sed -e 's|@VERSION@|$(VERSION)|' -e 's|@PREFIX@|$(PREFIX)|' -e 's|@LIBS@|$(LIBS)|' \
	-e 's|@LIBDIR@|$(subst $(PREFIX)/,$${prefix}/,$(LIBDIR))|' \
	-e 's|@INCLUDEDIR@|$(subst $(PREFIX)/,$${prefix}/,$(INCLUDEDIR))|'
# The loader finds a new library in a system folder only through its cache.
REFRESH_LOADER = if [ -z "$(DESTDIR)" ] && [ -w /etc/ld.so.cache ] && \
	grep -qsx "$(LIBDIR)" /etc/ld.so.conf.d/*.conf; then /sbin/ldconfig; fi

.PHONY: install uninstall dist deb test-install

install: all ## install under PREFIX (/usr/local), inside DESTDIR
	install -D -m 755 $(BUILD)/dimc "$(DESTDIR)$(BINDIR)/dimc"
	install -D -m 644 -t "$(DESTDIR)$(LIBDIR)" $(BUILD)/libdimc.a $(BUILD)/$(SHARED_LIBRARY)
	ln -sf $(SHARED_LIBRARY) "$(DESTDIR)$(LIBDIR)/$(SONAME)"
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libdimc.so"
	install -D -m 644 api/dimc.h "$(DESTDIR)$(INCLUDEDIR)/dimc.h"
	install -D -m 644 packaging/dimc.bash "$(DESTDIR)$(DATADIR)/bash-completion/completions/dimc"
	@$(FILL_IN) packaging/dimc.pc.in | install -D -m 644 /dev/stdin "$(DESTDIR)$(LIBDIR)/pkgconfig/dimc.pc"
	@$(FILL_IN) packaging/dimc.1.in | install -D -m 644 /dev/stdin "$(DESTDIR)$(DATADIR)/man/man1/dimc.1"
	@$(REFRESH_LOADER)

uninstall: ## remove what `make install` put there
	rm -f "$(DESTDIR)$(BINDIR)/dimc" "$(DESTDIR)$(INCLUDEDIR)/dimc.h" \
		$(foreach name,libdimc.a libdimc.so $(SONAME) $(SHARED_LIBRARY) pkgconfig/dimc.pc,"$(DESTDIR)$(LIBDIR)/$(name)") \
		"$(DESTDIR)$(DATADIR)/man/man1/dimc.1" "$(DESTDIR)$(DATADIR)/bash-completion/completions/dimc"
	@$(REFRESH_LOADER)

dist: ## pack the last commit as build/dimc-VERSION.tar.gz
	@mkdir -p $(BUILD)
	git archive --prefix=dimc-$(VERSION)/ -o $(BUILD)/dimc-$(VERSION).tar.gz HEAD

deb: all | $(BUILD)/has-deb-packages ## make a Debian package in build/
	@rm -rf $(BUILD)/deb
	@$(MAKE) --no-print-directory install DESTDIR=$(BUILD)/deb/debian/dimc PREFIX=/usr \
		LIBDIR=/usr/lib/$$(dpkg-architecture -qDEB_HOST_MULTIARCH)
	@packaging/make-deb.sh $(BUILD)/deb $(VERSION)

test-install: dist deb ## install from the Debian package and from a clone, and use both
	@CC="$(CC)" tests/api/install.sh $(abspath $(BUILD)) $(VERSION)

# `make rpm` fills in the version. On Red Hat derivatives, some of what the build needs comes from
# the CRB and EPEL repositories; --without tracefs and --without microhttpd leave those two out.
%bcond_without tracefs
%bcond_without microhttpd
%{!?_unitdir: %global _unitdir /usr/lib/systemd/system}
%global switches TRACEFS=%{?with_tracefs:yes}%{!?with_tracefs:no} MICROHTTPD=%{?with_microhttpd:yes}%{!?with_microhttpd:no}
# The tap is preloaded, and nothing links with it.
%global __provides_exclude_from ^%{_prefix}/lib/ibtop/

Name:           ibtop
Version:        @VERSION@
Release:        1%{?dist}
Summary:        Terminal monitor for InfiniBand fabrics
License:        MIT
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc make
BuildRequires:  pkgconfig(ncursesw) pkgconfig(libmnl) pkgconfig(inih) pkgconfig(libzstd) libcsv-devel
BuildRequires:  pkgconfig(libibumad) pkgconfig(libibmad) pkgconfig(libibnetdisc)
BuildRequires:  pkgconfig(libibverbs) pkgconfig(librdmacm)
%if %{with tracefs}
BuildRequires:  pkgconfig(libtracefs) pkgconfig(libtraceevent)
%endif
%if %{with microhttpd}
BuildRequires:  pkgconfig(libmicrohttpd) pkgconfig(zlib)
%endif
# libibnetdisc's nodes were laid out anew in rdma-core 43, under the same soname. libibumad stands for
# rdma-core. MLNX_OFED numbers its packages otherwise, so before 43 the limit follows the installed one.
%if %(pkg-config --atleast-version 5.0.43 libibnetdisc && echo 1 || echo 0)
Conflicts:      libibumad < 43
%else
Conflicts:      libibumad >= %(rpm -q --qf '%%{VERSION}\n' libibumad | awk '{ print int($1) + 1; exit }')
%endif

%description
ibtop reads every port of an InfiniBand fabric each second, and tells what is
wrong, where, and who suffers. It also shows the queue pairs of the local
host, records and replays a fabric, serves Prometheus metrics, and tests RDMA
bandwidth.

%prep
%setup -q

%build
%set_build_flags
%make_build %{switches}

%install
%make_install %{switches} PREFIX=%{_prefix} UNITDIR=%{_unitdir} DOCDIR=%{_docdir}/%{name}

%post
if command -v systemd-sysusers >/dev/null; then systemd-sysusers ibtop.conf; fi

%files
%license LICENSE
%{_bindir}/ibtop
%{_prefix}/lib/ibtop/
%{_prefix}/lib/sysusers.d/ibtop.conf
%{_datadir}/ibtop/
%{_datadir}/bash-completion/completions/ibtop
%{_mandir}/man8/ibtop*
%{_unitdir}/ibtop*
%{_docdir}/%{name}/

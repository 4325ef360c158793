//! A pre-forking server whose workers read or write their parent's table, and a load for it.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::time::Instant;

use super::{Harness, check};
use crate::catalogue::Args;
use crate::sys::mapping::{Mapping, Pages, page_size};

/// Runs until it is stopped. The answer to each request is the sum of one byte of every page.
pub fn serve(harness: &mut Harness, args: &Args) -> io::Result<()> {
    let (address, page) = (address()?, page_size());
    let mut table = Mapping::touched(args.count("memory") / page * page, Pages::Private)?;
    let writes = args.choice("access") == "write";
    let listener = TcpListener::bind(address)?;
    let mut answer = || {
        // As a reference count does, this changes a page in reading it.
        let touch = |entry: &mut [u8]| {
            if writes {
                entry[1] = entry[1].wrapping_add(1);
            }
            u64::from(entry[0])
        };
        table.chunks_mut(page).map(touch).sum::<u64>()
    };
    let mut work = || {
        for stream in listener.incoming() {
            let mut stream = stream?;
            while stream.read_exact(&mut [0]).is_ok()
                && stream.write_all(&answer().to_le_bytes()).is_ok()
            {}
        }
        Ok(())
    };
    harness.timed(None, |harness| {
        (1..=args.count("workers"))
            .try_for_each(|number| harness.family.fork(number, &mut work).map(drop))
    })?;
    harness.send_changes()?;
    harness.family.reap_all()
}

/// A worker serves one connection at a time, so one connection for each keeps them all at work.
pub fn request(harness: &mut Harness, args: &Args) -> io::Result<()> {
    let (address, pages) = (address()?, args.count("memory") / page_size());
    let streams = (0..args.count("workers")).map(|_| TcpStream::connect(address));
    let mut streams: Vec<_> = streams.collect::<io::Result<_>>()?;
    streams.iter().try_for_each(|it| it.set_nodelay(true))?;
    let (requests, seconds) = harness.timed(None, |_| {
        let (start, mut requests) = (Instant::now(), 0);
        while requests == 0 || start.elapsed() < args.duration("duration") {
            streams.iter_mut().try_for_each(|it| it.write_all(&[0]))?;
            for stream in &mut streams {
                let mut sum = [0; 8];
                stream.read_exact(&mut sum)?;
                check("the sum of the table", u64::from_le_bytes(sum), pages as _)?;
            }
            requests += streams.len();
        }
        Ok(requests)
    })?;
    harness.answer(pages)?;
    harness.report(&[("requests_per_s", requests as f64 / seconds)])
}

fn address() -> io::Result<SocketAddr> {
    let port = std::env::var("PORT").unwrap_or_default().parse::<u16>();
    port.map(|port| (Ipv4Addr::LOCALHOST, port).into()).map_err(|_| {
        io::Error::other("it has no port; give the server and its load env = { PORT = \"{port}\" }, as fork-server does")
    })
}

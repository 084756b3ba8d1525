//! Tries a request again, and gives a server or a repository up once for the whole run.

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use super::failure::{Attempt, Failure, Nature};
use super::transport::Security;
use crate::parallel::PULLS;

const PAUSES: [Duration; 3] = [Duration::from_millis(400), Duration::from_millis(1200), Duration::from_millis(2400)];
/// The longest `Retry-After` that is waited out.
const LONGEST_PAUSE: Duration = Duration::from_mins(1);

/// Why each server, or each of its repositories, was given up.
static GIVEN_UP: Mutex<BTreeMap<(Server, Option<String>), Failure>> = Mutex::new(BTreeMap::new());
static IN_FLIGHT: Mutex<usize> = Mutex::new(0);
static ONE_HAS_LANDED: Condvar = Condvar::new();

/// A host that is reached in two ways may fail in one of them.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Server {
    pub host: String,
    pub security: Security,
}

/// `is_up` asks whether the server answers anything else.
pub fn persistently<T>(
    server: &Server,
    repository: &str,
    request: impl Fn() -> Attempt<T>,
    is_up: impl Fn() -> bool,
) -> Attempt<T> {
    let whole = (server.clone(), None);
    let part = (server.clone(), Some(repository.to_owned()));
    let given_up = || GIVEN_UP.lock().unwrap_or_else(PoisonError::into_inner);
    let mut pauses = PAUSES.into_iter();
    loop {
        let slot = Slot::wait();
        if let Some(failure) = [&whole, &part].into_iter().find_map(|key| given_up().get(key).cloned()) {
            return Err(failure);
        }
        let mut failure = match request() {
            Ok(value) => return Ok(value),
            Err(failure) => failure,
        };
        let asked = match failure.nature {
            Nature::Lasting | Nature::NotTls => return Err(failure),
            Nature::Outage(asked) | Nature::Unavailable(asked) => asked.unwrap_or_default(),
            Nature::Passing | Nature::NotHttp => Duration::ZERO,
        };
        let ending = match pauses.next() {
            _ if asked > LONGEST_PAUSE => format!(" (it asks for a wait of {} s)", asked.as_secs()),
            None => format!(" (tried {} times)", PAUSES.len() + 1),
            Some(pause) => {
                drop(slot);
                std::thread::sleep(pause.max(asked));
                continue;
            }
        };
        failure.diagnostic.message += &ending;
        let lost = match failure.nature {
            Nature::Unavailable(_) if is_up() => part,
            Nature::Unavailable(_) | Nature::Outage(_) => whole,
            _ => return Err(failure),
        };
        given_up().insert(lost, failure.clone());
        return Err(failure);
    }
}

/// One of the requests that may be under way at a time.
struct Slot;

impl Slot {
    fn wait() -> Self {
        let count = IN_FLIGHT.lock().unwrap_or_else(PoisonError::into_inner);
        *ONE_HAS_LANDED.wait_while(count, |count| *count >= *PULLS).unwrap_or_else(PoisonError::into_inner) += 1;
        Self
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        *IN_FLIGHT.lock().unwrap_or_else(PoisonError::into_inner) -= 1;
        ONE_HAS_LANDED.notify_one();
    }
}

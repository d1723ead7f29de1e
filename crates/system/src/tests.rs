//! The guarantees, in terms that hold on every system.

use std::fs;

use super::*;

#[test]
fn shared_locks_and_an_exclusive_one_keep_each_other_out() {
    let parent = tempfile::tempdir().unwrap();
    let (folder, moved) = (parent.path().join("folder"), parent.path().join("moved"));
    fs::create_dir(&folder).unwrap();
    let take = |lock| try_lock_folder(&folder, lock).unwrap();
    let readers = [take(Lock::Shared).unwrap(), take(Lock::Shared).unwrap()];
    assert!(take(Lock::Exclusive).is_none());
    drop(readers);
    let writer = take(Lock::Exclusive).unwrap();
    assert!(take(Lock::Shared).is_none());
    rename(&folder, &moved).unwrap();
    fs::create_dir(&folder).unwrap();
    assert!(is_at(&writer, &moved).unwrap() && !is_at(&writer, &folder).unwrap());
    sync(&moved).unwrap();
}

#[test]
fn a_read_between_two_writes_does_not_move_the_second() {
    let (file, mut read) = (tempfile::tempfile().unwrap(), [0; 6]);
    write_all_at(&file, b"abc", 0).unwrap();
    read_exact_at(&file, &mut read[..1], 0).unwrap();
    write_all_at(&file, b"def", 3).unwrap();
    read_exact_at(&file, &mut read, 0).unwrap();
    assert_eq!(&read, b"abcdef");
    assert_eq!(read_exact_at(&file, &mut read, 1).unwrap_err().kind(), ErrorKind::UnexpectedEof);
}

#[test]
fn a_stamp_tells_a_file_from_another_of_its_size_and_time() {
    let folder = private_folder(&std::env::temp_dir(), "eventrail-test-").unwrap();
    let [first, second, link] = ["first", "second", "link"].map(|name| folder.path().join(name));
    for path in [&first, &second] {
        let time = std::time::UNIX_EPOCH + std::time::Duration::from_millis(1_700_000_000_500);
        File::create(path).unwrap().set_modified(time).unwrap();
    }
    assert_eq!(Stamp::of(&first).unwrap().modified, (1_700_000_000, 500_000_000));
    assert_eq!(Stamp::of(&first), Stamp::of(&first));
    assert_ne!(Stamp::of(&first), Stamp::of(&second));
    assert_eq!(Stamp::of(folder.path()), None);
    fs::hard_link(&first, link).unwrap();
    assert!(is_linked(&first) && !is_linked(&second) && !is_linked(folder.path()));
}

#[test]
fn a_root_is_found_with_its_drive() {
    assert_eq!(find_root("in /a/b"), Some(3));
    assert_eq!(find_root(r"in C:\a\b"), cfg!(windows).then_some(3));
}

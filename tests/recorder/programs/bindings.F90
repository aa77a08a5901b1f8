! The same calls through mpif.h, or with -DUSE_MPI or -DUSE_MPI_F08 through those modules.
! For two ranks. It states its trace lines as expect.h describes.
program bindings
#if defined(USE_MPI_F08)
  use mpi_f08
  implicit none
  type(MPI_Comm) :: comm
  type(MPI_Request) :: requests(2)
  type(MPI_Datatype) :: triple
#else
#if defined(USE_MPI)
  use mpi
  implicit none
#else
  implicit none
  include 'mpif.h'
#endif
  integer :: comm, requests(2), triple
#endif
  integer :: rank, peer, error, index, expected, out(30), in(30)
  logical :: done
  character(4096) :: path
  character :: me, partner

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  me = achar(iachar('0') + rank)
  partner = achar(iachar('1') - rank)
  call get_command_argument(1, path)
  if (path == '') then
    open(newunit=expected, status='scratch')
  else
    open(newunit=expected, file=trim(path) // '/expected-' // me // '.txt')
  end if
  call expect('comm +self ' // me)
  out = rank

  call MPI_Comm_split(MPI_COMM_WORLD, 0, 1 - rank, comm, error)
  call expect('barrier 0')
  call expect('comm +r 1 0')
  peer = rank
  call MPI_Type_contiguous(3, MPI_INTEGER, triple, error)
  call MPI_Type_commit(triple, error)

  if (rank == 0) then
    call MPI_Send(out, 2, triple, peer, 1, comm, error)
    call expect('send 1 24 1 $r')
  else
    call MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE, error)
    call MPI_Recv(in, 10, triple, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE, error)
    call expect('probe 0 1 $r')
    call expect('recv 0 24 1 $r')
  end if

  call post(2)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
  call expect('wait $a $b')
  if (in(1) /= 1 - rank) error stop 'the message changed'

  call post(3)
  done = .false.
  do while (.not. done)
    call MPI_Test(requests(1), done, MPI_STATUS_IGNORE, error)
  end do
  call MPI_Waitany(2, requests, index, MPI_STATUS_IGNORE, error)
  call expect('wait $a')
  call expect('wait $b')

  call MPI_Send(out, 1, MPI_INTEGER, MPI_PROC_NULL, 0, comm, error)
  call MPI_Bcast(in, 4, MPI_DOUBLE_PRECISION, 0, comm, error)
  call expect('bcast $r 32 1')
  call MPI_Alltoallv(MPI_IN_PLACE, [0, 0], [0, 0], MPI_INTEGER, in, [2, 2], [0, 5], triple, comm, error)
  call expect('alltoallv $r 24 24')
  call MPI_Iallreduce(out, in, 5, MPI_INTEGER, MPI_SUM, comm, requests(1), error)
  call MPI_Wait(requests(1), MPI_STATUS_IGNORE, error)
  call expect('iallreduce $r +a 20')
  call expect('wait $a')
  call MPI_Finalize(error)

contains

  subroutine expect(line)
    character(*), intent(in) :: line
    write(expected, '(a)') line
  end subroutine

  subroutine post(tag)
    integer, intent(in) :: tag
    character(20) :: fields
    fields = partner // ' 16 ' // achar(iachar('0') + tag) // ' $r'
    call MPI_Irecv(in, 30, MPI_INTEGER, MPI_ANY_SOURCE, tag, comm, requests(1), error)
    call MPI_Isend(out, 4, MPI_INTEGER, peer, tag, comm, requests(2), error)
    call expect('irecv ' // trim(fields) // ' +a')
    call expect('isend ' // trim(fields) // ' +b')
  end subroutine
end program

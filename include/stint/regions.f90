! Regions for Fortran. Link it with regions.h, compiled as C:
!
!     cc -c -x c stint/regions.h -o regions.o
!     gfortran stint/regions.f90 program.f90 regions.o
module stint_regions
    use, intrinsic :: iso_c_binding, only: c_char, c_size_t
    implicit none
    private
    public :: stint_region_begin, stint_region_end

    abstract interface
        subroutine mark(name, length) bind(C)
            import :: c_char, c_size_t
            character(kind=c_char), intent(in) :: name(*)
            integer(c_size_t), value :: length
        end subroutine mark
    end interface

    procedure(mark), bind(C, name="stint_region_begin_n") :: begin_n
    procedure(mark), bind(C, name="stint_region_end_n") :: end_n

contains

    subroutine stint_region_begin(name)
        character(len=*), intent(in) :: name
        call begin_n(name, int(len_trim(name), c_size_t))
    end subroutine stint_region_begin

    subroutine stint_region_end(name)
        character(len=*), intent(in) :: name
        call end_n(name, int(len_trim(name), c_size_t))
    end subroutine stint_region_end

end module stint_regions
